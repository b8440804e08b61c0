"""`billpay up`: the whole service on one machine. Only `prepare` loads Django."""
