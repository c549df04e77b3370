"""The fusion model's part of the name under which a clip's result is stored."""

from crackfleet.bundles import Card

REVISION = 1  # raise it with any change to the handling of clips that moves a result


def fusion_version(card: Card) -> str:
    return card.version(REVISION, card.settings["framing"], card.settings["limits"])
