# The shipped second look: `make texture DATA=...`. It is the checkpoint of the eighth epoch.
train_texture:
  epochs: 12
  steps_per_epoch: 600
  learning_rate: 0.0005
  overlays: 9000
  credits:
    - "SDNET2018, bridge decks and walls: Maguire, Dorafshan and Thomas. CC BY 4.0."
    - "Masks for SDNET2018 decks, and grooved decks with masks: Ji Young Lee et al., UAVCRACK. From an MIT-licensed repository that names no licence for its data."
    - "Crack segmentation set: Roboflow Universe, university-bswxt/crack-bphdr. Public domain."
    - "Concrete Crack Images for Classification: Özgenel 2018. CC BY 4.0."
    - "Bridge inspection photos: Bianchi and Hebdon 2021. CC0."
    - "Spalls with boxes: Guzmán-Torres et al., CONCORNET2023. MIT."
    - "Spalls with masks: MDMCS, doi 10.17632/6x4dzzrs2h.2. CC BY 4.0."
    - "MobileNetV3-Large weights: Ross Wightman, timm/mobilenetv3_large_100.ra_in1k. Apache 2.0."
    - "The real lines are the segmenter's finds, model-labelled from those masks, boxes and tile labels."
