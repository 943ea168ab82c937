from importlib import import_module
from typing import get_type_hints

from cully.hooks.dispatch import HANDLERS
from cully.session.events import Event


def test_every_event_has_a_module_that_takes_it():
    taken = {event: get_type_hints(import_module(module).handle)["event"] for event, module in HANDLERS.items()}
    assert taken == {event: event for event in Event.__subclasses__()}
