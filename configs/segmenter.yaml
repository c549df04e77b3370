# The first round of the shipped segmenter: `make segmenter DATA=...`.
train_segmenter:
  epochs: 60
  batch_size: 12
  overlays: 6000
  credits:
    - "SDNET2018, bridge decks and walls: Maguire, Dorafshan and Thomas. CC BY 4.0."
    - "Masks for SDNET2018 decks, and grooved decks with masks: Ji Young Lee et al., UAVCRACK. From an MIT-licensed repository that names no licence for its data."
    - "Crack segmentation set: Roboflow Universe, university-bswxt/crack-bphdr. Public domain."
    - "Concrete Crack Images for Classification: Özgenel 2018. CC BY 4.0."
    - "Bridge inspection photos: Bianchi and Hebdon 2021. CC0."
    - "Cracked photos without a mask were model-labelled during training."
