# Jan 4, 2027. Django's own is "Jan. 4, 2027", and spells some months out.
DATE_FORMAT = "M j, Y"
