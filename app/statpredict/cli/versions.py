"""The commands that list versions, promote them and move them between servers."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from statpredict.cli.options import IfVersion, Ref, Url, name_from
from statpredict.errors import Invalid, NotFound


def models(
    name: Annotated[str | None, Argument(help="Only this name's versions.")] = None, url: Url = None
) -> None:
    """List the versions in the registry."""
    from statpredict.cli import display
    from statpredict.client import Client

    with Client(url) as client:
        print(display.listing(client.models(name)))


def promote(
    model: Annotated[str, Argument(metavar="MODEL", help="Such as name@3 or name@latest.")],
    alias: str = "production",
    if_version: IfVersion = None,
    url: Url = None,
) -> None:
    """Point an alias at a version, unless someone else moves it meanwhile."""
    from statpredict.client import Client

    if "@" not in model:
        raise Invalid(f"Say which version to promote, such as {model}@latest.")
    name, seen = model.partition("@")[0], if_version
    with Client(url) as client:
        if seen is None:
            with suppress(NotFound):
                seen = client.model(f"{name}@{alias}")["version"]
        version = client.model(model)["version"]
        print_move(client.set_alias(name, alias, version, if_version=seen))


def rollback(
    name: Annotated[str, Argument(metavar="NAME", help="The model's name.")],
    alias: str = "production",
    if_version: IfVersion = None,
    url: Url = None,
) -> None:
    """Undo an alias's last move. Each further rollback goes one move further back."""
    from statpredict.client import Client

    with Client(url) as client:
        if if_version is None:
            print_move(client.roll_back(name, alias))
        else:
            print_move(client.roll_back(name, alias, if_version=if_version))


def export(
    model: Ref,
    output: Annotated[
        Path | None, Option("--output", "-o", show_default="NAME@VERSION.statpredict")
    ] = None,
    url: Url = None,
) -> None:
    """Write a version to one file, for `import` or for `statpredict.load`."""
    from statpredict.client import Client

    with Client(url) as client:
        ref = client.model(model)["ref"]
        content = client.export_model(ref)
    output = output or Path(f"{ref}.statpredict")
    output.write_bytes(content)
    print(f"Wrote {ref} to {output}.")


def import_file(
    file: Annotated[Path, Argument(metavar="FILE", help="As `export` wrote it.")],
    name: Annotated[
        str | None, Option(help="Not a session's.", show_default="the file's name, up to any @")
    ] = None,
    url: Url = None,
) -> None:
    """Register an exported file as the next version of a name."""
    from statpredict.client import Client

    with Client(url) as client:
        model = client.import_model(
            name or name_from(file.stem.partition("@")[0]), file.read_bytes()
        )
    print(f"Imported {file} as {model['ref']}.")


def print_move(move: dict[str, Any]) -> None:
    name, previous = move["name"], move["previous"]
    before = "" if previous is None else f"; it was {name}@{previous}"
    print(f"{name}@{move['alias']} is now {name}@{move['version']}{before}.")
