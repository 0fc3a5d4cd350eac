"""Find a person's address. What is found is outside text, and no address is trusted for being found."""

from collections.abc import Callable, Sequence

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.core.errors import InputError
from agent.core.people import Person, match, search_words
from agent.text.strings import one_line

LONGEST_NAME = 100
_MOST_SHOWN = 10

Directory = Callable[[str], list[Person]]  # everyone whom a name may mean, and perhaps others


class PeopleTools:
    def __init__(self, directories: Sequence[Directory]) -> None:
        self._directories = directories

    @tool(read_only=True)
    def find_person(self, clone: Clone, name: str) -> str:
        """A person's mail address, from the owner's contacts and sent mail."""
        if len(name) > LONGEST_NAME or not search_words(name):
            raise InputError(f"Give a name, of {LONGEST_NAME} characters at most.")
        # One that is down makes the run wait: without it, two matches could pass for one.
        people = [person for directory in self._directories for person in directory(name)]
        exact = _lines([person for person in people if match(name, person) == "exact"])
        if len(exact) == 1 and "<" in exact[0]:
            return exact[0]
        found = exact or _lines([person for person in people if match(name, person)])
        if not found:
            return "Nobody of that name was found. Ask the owner for the address."
        heading = "This does not settle the address" if exact else "Nobody has exactly that name"
        rest = [f"and {len(found) - _MOST_SHOWN} more"] if len(found) > _MOST_SHOWN else []
        return "\n".join([f"{heading}. Do not guess: ask the owner which is meant.", *found[:_MOST_SHOWN], *rest])


def _lines(people: list[Person]) -> list[str]:
    """One for each address. Someone with none is listed too, since they may be the one who is meant."""
    lines: dict[str, str] = {}
    reachable = {person.name for person in people if person.addresses}
    # A server lists its address books in any order, so of two cards with one address the fuller is shown.
    for person in sorted(people, key=lambda person: not person.company):
        name = one_line(f"{person.name} ({person.company})" if person.company else person.name).replace("<", "")
        for address in person.addresses:
            lines.setdefault(address, f"{name} <{address}>".strip())
        if person.name not in reachable:
            lines.setdefault(name, f"{name}: no mail address")
    return list(lines.values())
