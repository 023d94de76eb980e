# The operations of the public API.
