"""The workbench as its user works it: by labels and buttons."""

import os
import subprocess


class Workbench:
    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.locator("[aria-busy=true]").first.wait_for(state="detached")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, step, name, role="textbox"):
        return self.page.locator(f"#{step}").get_by_role(role, name=name)

    def press(self, name):
        """Presses a button, and waits for all that it starts."""
        self.settle()
        self.button(name).click()
        self.settle()

    def pick(self, name, role="radio"):
        self.page.get_by_role(role, name=name).first.check()
        self.settle()

    def upload(self, file):
        self.page.locator("[type=file]").set_input_files(file)
        self.settle()

    def open(self, session):
        self.pick("Session")
        self.field("data", "Saved session", "combobox").select_option(session)
        self.press("Open")

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def errors(self):
        return self.page.get_by_role("alert").all_inner_texts()

    def figure(self, name):
        """The first number on a bar of the Loss step."""
        bar = self.page.locator("#bars .bar", has=self.page.locator("dt", has_text=name))
        return float(bar.locator("dd").inner_text().split()[0])

    def shows(self, image):
        """Whether the browser has decoded a picture."""
        check = "image => image.decode().then(() => image.checkVisibility())"
        return self.page.locator(image).evaluate(check)

    def curl(self, step):
        return self.page.locator(f"#{step} .curl pre").text_content()

    def run_curl(self, step, folder, **variables):
        """What a shell prints for the step's commands."""
        environment = {"PATH": os.environ["PATH"], **variables}
        command = ["sh", "-ec", self.curl(step)]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)
