"""Which model is asked, and within which bounds."""

from dataclasses import dataclass
from typing import Literal, cast

from cully.local.config import client_setting

ProviderName = Literal["off", "auto", "anthropic", "openai", "claude", "codex"]


@dataclass(frozen=True)
class ModelOptions:
    provider: ProviderName = "off"
    model: str | None = None
    strong_model: str | None = None
    url: str | None = None
    key_file: str | None = None
    daily_calls: int = 40
    daily_dollars: float = 0.50
    timeout: float = 120.0
    # Dollars for a million tokens, in place of the estimate.
    input_price: float | None = None
    output_price: float | None = None


def client_options() -> ModelOptions:
    input_price, output_price = client_setting("llm_input_price"), client_setting("llm_output_price")
    return ModelOptions(
        provider=cast(ProviderName, client_setting("llm")),
        model=client_setting("llm_model") or None,
        strong_model=client_setting("llm_strong_model") or None,
        url=client_setting("llm_url") or None,
        key_file=client_setting("llm_key_file") or None,
        daily_calls=int(client_setting("llm_daily_calls")),
        daily_dollars=float(client_setting("llm_daily_dollars")),
        timeout=float(client_setting("llm_timeout")),
        input_price=float(input_price) if input_price else None,
        output_price=float(output_price) if output_price else None,
    )
