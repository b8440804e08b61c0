from notifications.mail.staff import send_to_staff

__all__ = ["send_to_staff"]
