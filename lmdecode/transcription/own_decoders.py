"""The default LMs of several recognisers are those of one of them, and go where it adds nothing.

Those of an adapted model with partners are of the collection, and stay.
"""

from collections.abc import Callable
from dataclasses import replace

from lmdecode.decoding.decoder import Decoder
from lmdecode.recognizers.defaults import has_partners, lm_owner
from lmdecode.recognizers.ensemble import short_names
from lmdecode.records import Document, RecognizerInfo


class OwnDecoders:
    """`default` is the decoder of all the recognisers of `info`, and `build` makes that of some."""

    def __init__(
        self, info: RecognizerInfo, default: Decoder, build: Callable[[RecognizerInfo], Decoder]
    ) -> None:
        self.default = default
        self._info, self._build = info, build
        owner = lm_owner(info.members)
        self._owners, self._decoders = {tuple(info.members): owner}, {owner: default}
        self._stays = has_partners(owner)

    def __call__(self, document: Document) -> Decoder:
        named = zip(self._info.members, short_names(self._info.members), strict=True)
        members = tuple(member for member, name in named if name in document.shares)
        if self._stays or not members:
            return self.default
        if members not in self._owners:  # finding out may ask the hub
            self._owners[members] = lm_owner(members)
        if (owner := self._owners[members]) not in self._decoders:
            self._decoders[owner] = self._build(replace(self._info, members=[owner]))
        return self._decoders[owner]
