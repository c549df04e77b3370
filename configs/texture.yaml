# The shipped texture model: `make texture DATA=...`.
train_texture:
  credits:
    - "SDNET2018, bridge decks and walls: Maguire, Dorafshan and Thomas. CC BY 4.0."
    - "Masks for SDNET2018 decks: Ji Young Lee et al., UAVCRACK. From an MIT-licensed repository that names no licence for its data."
    - "Crack segmentation set: Roboflow Universe, university-bswxt/crack-bphdr. Public domain."
    - "Bridge inspection photos: Bianchi and Hebdon 2021. CC0."
    - "MobileNetV3-Large weights: Ross Wightman, timm/mobilenetv3_large_100.ra_in1k. Apache 2.0."
    - "The examples are the segmenter's finds, model-labelled from those masks and tile labels."
