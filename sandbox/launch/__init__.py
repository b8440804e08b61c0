"""`billpay up`: the whole service on one machine. Only `preloaded` and `prepare` load Django."""
