"""The model's line. It asks the provider nothing, so it costs nothing."""

from cully.cli.health.finding import Finding
from cully.cli.health.server import Connection
from cully.llm.options import client_options
from cully.local.config import client_setting
from cully.shared.errors import CullyError


def check_model(finding: Finding, _connection: Connection) -> Finding:
    try:
        options, learning = client_options(), client_setting("learn") == "on"
    except CullyError:
        return finding.unchecked(Finding("settings", "Settings"))
    if options.provider == "off":
        if learning:
            return finding.saying("warning", "off, so `learn` can mine nothing", "Run `cully config llm auto`.")
        return finding.saying("off", "off: this client sends no text to a model")

    from cully.llm.choice import choose_provider
    from cully.llm.ledger import FileLedger

    provider, ledger = choose_provider(options), FileLedger()
    use, halt = ledger.use(), ledger.halt()
    finding = finding.knowing(
        provider=provider.name,
        destination=provider.destination,
        calls=use.calls,
        dollars=round(use.dollars, 6),
        halted=halt is not None,
    )
    where = f"text goes to {provider.destination}"
    used = f"today {use.calls} of {options.daily_calls} calls, about ${use.dollars:.2f} of ${options.daily_dollars:.2f}"
    if halt:
        # It may have been mended since, which only the next call can tell.
        fix = f"{halt.hint} The jobs are kept, and the next call that works clears this."
        return finding.saying("warning", f"the last run halted: {halt.message}", fix, more=(where, used))
    if use.calls >= options.daily_calls or 0 < options.daily_dollars <= use.dollars:
        fix = "Jobs wait for midnight UTC, unless you raise llm_daily_calls or llm_daily_dollars."
        return finding.saying("warning", f"a cap is reached: {used}", fix, more=(where,))
    return finding.saying("ok", where, more=(used,))
