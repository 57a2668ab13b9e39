"""HTML from templates. Every value is escaped, so users' text stays text."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

# The backgrounds of words such as "passed". Each tone is a class of `document.css`.
TONE_COLOURS = {"good": "#D5EEDB", "bad": "#F9D2CE", "doubtful": "#FCEBC0", "aside": "#E6E8EB"}


def render_template(package: str, template: str, **values: Any) -> str:
    """Fill a template that lies in the folder of `package`. It may include `document.css`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader(__package__, ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["tone_colours"] = TONE_COLOURS
    return environment.get_template(template).render(values)
