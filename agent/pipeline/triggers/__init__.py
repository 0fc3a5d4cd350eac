"""What the phone sense watches for. A trigger is one small module, listed in `phone_sense.TRIGGERS`."""
