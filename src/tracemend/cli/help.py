"""Print help as plain text. Drawing typer's panels would take longer than the rest of the start."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class RootGroup(TyperGroup):
    """The `tracemend` command itself."""

    def get_help_option(self, ctx: Any) -> Any:
        option: Any = super().get_help_option(ctx)
        option.default = False  # to convert None, typer would import pydantic
        return option


class SectionedCommand(TyperCommand):
    """A command whose help still lists each group of options under its own heading."""

    def get_short_help_str(self, limit: int = 45) -> str:
        """Return the whole sentence, which the list of commands would otherwise cut."""
        return self.help or ""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                default = f"{parameter.param_type_name.title()}s"
                heading = getattr(parameter, "rich_help_panel", None) or default
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
