"""The HTTP API's routes, requests and replies, as types. Hooks import the types only under `TYPE_CHECKING`."""
