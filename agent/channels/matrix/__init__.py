"""Matrix, through its client-server API, in unencrypted rooms."""
