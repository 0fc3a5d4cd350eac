from typing import Any


def sense_phone(services: Any) -> None:  # shim
    services.phone_sense.sense()
