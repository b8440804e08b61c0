from django.db import models


class SealedField(models.TextField[str, str]):
    """Holds what `core.sealing.seal` returns, or nothing. Key rotation finds its columns by this type."""
