"""The text in a page's content streams, and how to take some of it out without moving the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pikepdf import (
    Array,
    ContentStreamInstruction,
    Dictionary,
    Name,
    Object,
    Pdf,
    Stream,
    String,
    parse_content_stream,
    unparse_content_stream,
)

OWN_FONT = "/LmdecodeText"
INVISIBLE = 3
"""The rendering mode of text that is neither filled nor stroked."""

_SHOWING = {"Tj", "TJ", "'", '"'}
_STARTING_A_LINE = {"BT", "Td", "TD", "Tm", "T*", "'", '"'}
_MAX_DEPTH = 14
"""Of forms within forms. It is as deep as pypdfium2 looks."""


@dataclass
class Shown:
    """One operator that shows text, or the state in which the next will."""

    mode: int = 0
    font: str | None = None
    optional: bool = False
    """Whether it is in a layer that a reader can turn on and off."""
    unwanted: bool = False


class Content:
    """The instructions of a page, or of one use of a form."""

    def __init__(self, owner: Object, state: Shown | None = None, within: tuple["Content", ...] = ()) -> None:
        self._owner = owner
        self._resources: Object | None = owner.get("/Resources", within[-1]._resources if within else None)
        self._instructions = parse_content_stream(owner)
        self._parts: dict[int, Shown | Content] = {}
        states, layers = [state or Shown()], [bool(state and state.optional) or "/OC" in owner]
        for index, instruction in enumerate(self._instructions):
            operator, operands = str(instruction.operator), list(instruction.operands)
            if operator == "q":
                states.append(replace(states[-1]))
            elif operator == "Q" and len(states) > 1:
                states.pop()
            elif operator == "EMC" and len(layers) > 1:
                layers.pop()
            elif not operands:
                continue
            elif operator in ("BDC", "BMC"):
                layers.append(layers[-1] or operands[0] == Name.OC)
            elif operator == "Tr" and isinstance(operands[0], int):
                states[-1].mode = operands[0]
            elif operator == "Tf":
                states[-1].font = str(operands[0])
            elif operator in _SHOWING and states[-1].font and _has_characters(operands[-1]):
                self._parts[index] = replace(states[-1], optional=layers[-1])
            elif operator == "Do" and (form := self._form(operands[0], within)) is not None:
                self._parts[index] = Content(form, replace(states[-1], optional=layers[-1]), (*within, self))

    def texts(self) -> Iterator[Shown]:
        """In the order of drawing."""
        for part in self._parts.values():
            yield from part.texts() if isinstance(part, Content) else [part]

    def remove_unwanted(self, pdf: Pdf) -> bool:
        """Rewrite the page. Returns whether it changed."""
        if (edited := self._edited(pdf)) is None:
            return False
        self._owner.Contents = pdf.make_stream(edited)
        self._owner.Resources = self._resources or Dictionary()
        return True

    def _form(self, name: Object, within: tuple["Content", ...]) -> Stream | None:
        objects = self._resources.get("/XObject") if isinstance(self._resources, Dictionary) else None
        form = objects.get(name) if isinstance(objects, Dictionary) and isinstance(name, Name) else None
        if not isinstance(form, Stream) or form.get("/Subtype") != "/Form" or len(within) >= _MAX_DEPTH:
            return None
        return None if any(form.objgen == each._owner.objgen for each in (*within, self)) else form

    def _edited(self, pdf: Pdf) -> bytes | None:
        instructions, changed = list(self._instructions), False
        forms = {}
        # Text starts where the text before it ended, so that must stay unless a new line starts between them.
        followed = False
        for index in reversed(range(len(instructions))):
            part, operator = self._parts.get(index), instructions[index].operator
            if isinstance(part, Content) and (form := part._edited_form(pdf)) is not None:
                forms[index] = form
            elif isinstance(part, Shown) and part.unwanted and not followed:
                nothing = Array() if str(operator) == "TJ" else String("")
                spacing = list(instructions[index].operands)[:-1]
                instructions[index] = ContentStreamInstruction([*spacing, nothing], operator)
                changed = True
            elif isinstance(part, Shown):
                followed = True
            if str(operator) in _STARTING_A_LINE:
                followed = False
        if forms:
            self._use_forms(pdf, forms, instructions)
        return unparse_content_stream(instructions) if changed or forms else None

    def _edited_form(self, pdf: Pdf) -> Stream | None:
        """A copy, since other pages may draw the same form."""
        if (edited := self._edited(pdf)) is None:
            return None
        form = pdf.make_stream(edited)
        for key, value in self._owner.items():
            if key not in ("/Length", "/Filter", "/DecodeParms"):
                form[key] = value
        form.Resources = self._resources or Dictionary()
        return form

    def _use_forms(self, pdf: Pdf, forms: dict[int, Stream], instructions: list) -> None:
        """Have the instructions at those places draw those forms."""
        self._resources = own_resources(pdf, self._resources, "/XObject")
        objects = self._resources.XObject
        still_drawn = {
            str(instructions[index].operands[0])
            for index, part in self._parts.items()
            if isinstance(part, Content) and index not in forms
        }
        for index, form in forms.items():
            name = str(instructions[index].operands[0])
            while name in still_drawn or (name in objects and name != str(instructions[index].operands[0])):
                name += "x"
            still_drawn.add(name)
            objects[name] = form
            instructions[index] = ContentStreamInstruction([Name(name)], instructions[index].operator)


def own_resources(pdf: Pdf, resources: Object | None, kind: str) -> Dictionary:
    """A copy of `resources` whose entries of one kind can change without touching pages that share them."""
    own = Dictionary({kind: Dictionary()})
    for key, value in list(resources.items()) if isinstance(resources, Dictionary) else ():
        if not isinstance(value, Dictionary):
            if key != kind and value is not None:
                own[key] = value
        elif key == kind:
            own[key] = Dictionary({name: each for name, each in value.items() if each is not None})
        else:
            # By reference, or a list of a whole book's images would be written out for each page.
            own[key] = resources[key] = value if value.is_indirect else pdf.make_indirect(value)  # type: ignore[index]
    return own


def _has_characters(operand: Object) -> bool:
    parts = list(operand) if isinstance(operand, Array) else [operand]
    return any(isinstance(part, String) and bytes(part) for part in parts)
