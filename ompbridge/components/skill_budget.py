"""How near a harness is to the end of the room that it has for listing skills to its model."""

from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind

_NEAR = 0.8


class SkillLoad(NamedTuple):
    harness: str  # its title
    skills: int
    room: int  # for about so many, with names as long as these

    @property
    def warning(self) -> str:
        if self.skills > self.room:
            effect = f"so it does not offer about {self.skills - self.room} of them"
        else:
            effect = "and past that it offers no more"
        return f"{self.harness} has {self.skills} skills and commands here. It can list about {self.room}, {effect}."


FIX = "Switch some off with: ompbridge disable PLUGIN:COMPONENT"


def if_near(carried: LoadedComponents) -> SkillLoad | None:
    spec = carried.setup.harness.spec
    skills = spec.components.get(ComponentKind.SKILL)
    if skills is None or not skills.list_budget:
        return None
    names = [*(each.name for each in carried.prompts() if each.for_model), *carried.own_names(ComponentKind.SKILL)]
    size = sum(len(skills.list_line.format(name=name)) for name in names)
    if size < skills.list_budget * _NEAR:
        return None
    return SkillLoad(spec.title, len(names), len(names) * skills.list_budget // size)
