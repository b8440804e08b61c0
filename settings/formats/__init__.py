"""Django reads its formats from here."""
