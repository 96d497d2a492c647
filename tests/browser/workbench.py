"""The workbench as its user works it: by labels and buttons."""

import os
import subprocess

# Names that must stay text, in the page and in a shell.
MARKUP = "<b>$x$"
QUOTE = "it's `odd`"


class Workbench:
    def __init__(self, page):
        self.page = page
        self.settle()

    def settle(self):
        self.page.locator("[aria-busy=true]").first.wait_for(state="detached")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, step, name, role="textbox"):
        return self.page.locator(f"#{step}").get_by_role(role, name=name)

    def press(self, *names):
        """Presses buttons, and waits for all that each starts."""
        for name in names:
            self.button(name).click()
            self.settle()

    def sent_by(self, button):
        """The JSON that pressing a button posts."""
        with self.page.expect_request(lambda request: request.method == "POST") as posting:
            self.press(button)
        return posting.value.post_data_json

    def pick(self, name, role="radio"):
        self.page.get_by_role(role, name=name).first.check()
        self.settle()

    def select(self, step, name, option):
        self.field(step, name, "combobox").select_option(option)
        self.settle()

    def upload(self, file, picker="upload-file"):
        self.page.locator(f"#{picker} [type=file]").set_input_files(file)
        self.settle()

    def drop(self, file, selector):
        dropped = self.page.evaluate_handle(
            """([name, text]) => {
                const dropped = new DataTransfer();
                dropped.items.add(new File([text], name));
                return dropped;
            }""",
            [file.name, file.read_text()],
        )
        self.page.dispatch_event(selector, "drop", {"dataTransfer": dropped})
        self.settle()

    def create(self, name):
        self.field("data", "Session name").fill(name)
        self.press("Create session")

    def fit(self, family):
        self.pick(family)
        self.press("Fit")

    def reload(self):
        self.page.reload()
        self.settle()

    def text(self, selector):
        return self.page.locator(selector).inner_text().replace("\N{NO-BREAK SPACE}", " ")

    def errors(self):
        return self.page.get_by_role("alert").all_inner_texts()

    def figure(self, name):
        """The first number on a bar of the Loss step."""
        bar = self.page.locator("#bars .bar", has=self.page.locator("dt", has_text=name))
        return float(bar.locator("dd").inner_text().split()[0].replace(",", ""))

    def shows(self, image):
        """Whether the browser has decoded a picture."""
        check = "image => image.decode().then(() => image.checkVisibility())"
        return self.page.locator(image).evaluate(check)

    def curl(self, step):
        return self.page.locator(f"#{step} .curl pre").text_content()

    def run_curl(self, step, folder, **variables):
        """What a shell prints for the step's commands."""
        environment = {"PATH": os.environ["PATH"], **variables}
        shell = ["sh", "-c", self.curl(step)]
        return subprocess.check_output(shell, cwd=folder, env=environment, text=True)
