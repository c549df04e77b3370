# The recipe of the shipped fusion model. docs/fusion.md has the commands.
fusion:
  preset: compact
  recipe:
    epochs: 14
    plateau_epochs: 1
    credits:
      - "Generated cracks of known width, drawn on real surfaces."
      - "Surfaces from SDNET2018, bridge decks and walls: Maguire, Dorafshan and Thomas. CC BY 4.0."
