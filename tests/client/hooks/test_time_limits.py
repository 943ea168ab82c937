"""The other tests stretch these limits, so only this one would notice that they no longer fit."""

from harness.time_limits import REAL


def test_every_wait_leaves_the_hook_time_to_answer_within_what_the_agent_is_promised():
    waits = REAL.copy()
    whole = waits.pop("HOOK_SECONDS")
    assert whole <= 1.25
    assert max(*waits.values(), waits["NETWORK_SECONDS"] + waits["GIT_OVERTIME_SECONDS"]) <= whole - 0.25
