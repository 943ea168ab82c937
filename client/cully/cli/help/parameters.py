"""How `--help` and the reference spell an argument or an option."""

from typing import Any


def is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def spelling(parameter: Any) -> str:
    """As it is typed, such as `[QUERY]...` or `-p, --project PROJECT`."""
    if is_argument(parameter):
        name: str = parameter.metavar or parameter.name.upper()
        return (name if parameter.required else f"[{name}]") + ("..." if parameter.nargs == -1 else "")
    flags = sorted(parameter.opts, key=lambda flag: flag.startswith("--"))
    spelled = " / ".join(filter(None, [", ".join(flags), ", ".join(parameter.secondary_opts)]))
    if parameter.is_flag:
        return spelled
    return f"{spelled} {parameter.metavar or max(flags, key=len).rpartition('-')[2].upper()}"


def meaning(parameter: Any) -> str:
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    sentences = [
        parameter.help,
        "Required." if parameter.required and not is_argument(parameter) else "",
        f"Default: {default}." if default else "",
    ]
    return " ".join(filter(None, sentences))
