# The networks in the papers' tables, with the figures printed there, for `urnet papers`.
# A row is: architecture, options of `build`, million parameters, billion multiply-adds (the papers'
# "FLOPs") and frames a second. null is a figure that the paper does not give.
urnet-2:
  title: ImageNet classifiers; the paper's speed is on an H100
  size: [224, 224]
  classes: 1000
  rows:
    - [urnet-t, {decoder: classifier}, 9.2, 1.35, 133.2]
    - [urnet-s, {decoder: classifier}, 19.8, 3.49, 105.0]
    - [urnet-b, {decoder: classifier}, 44.1, 8.48, 73.3]
    - [urnet-l, {decoder: classifier}, 62.2, 11.58, 37.0]
    - [dformerv2-s, {decoder: classifier}, 25.4, 4.67, 5.9]
    - [dformerv2-b, {decoder: classifier}, 52.6, 10.19, 3.8]
    - [dformerv2-l, {decoder: classifier}, 93.8, 19.24, 2.5]
urnet-3:
  title: sizes
  rows:
    - [urnet-t, {}, 9.3, 15.4, 100.35]
    - [urnet-s, {}, 19.8, 28.5, null]
    - [urnet-b, {}, 43.9, 54.0, null]
    - [urnet-l, {}, 61.8, 73.0, null]
urnet-5:
  title: token mixers
  rows:
    - [urnet-t, {mixer: attention}, 18.40, 20.89, 18.23]
    - [urnet-t, {mixer: xcit}, 14.27, 21.49, 94.87]
    - [urnet-t, {mixer: conv}, 10.20, 16.27, 126.84]
    - [urnet-t, {}, 9.26, 15.35, 100.35]
urnet-6:
  title: fusion
  rows:
    - [urnet-t, {fusion: add}, 8.55, 15.35, 129.09]
    - [urnet-t, {fusion: concat}, 9.26, 16.06, 87.79]
    - [urnet-t, {}, 9.26, 15.35, 100.35]
urnet-7:
  title: decoders
  rows:
    - [urnet-t, {decoder: mlp}, 8.93, 13.98, 120.51]
    - [urnet-t, {decoder: ham}, 9.52, 18.40, 105.40]
    - [urnet-t, {}, 9.26, 15.35, 100.35]
urnet-8:
  title: encoders and decoders
  rows:
    - [urnet-b, {decoder: mlp}, 40.5, null, null]
    - [urnet-b, {}, 43.9, 54.0, null]
    - [dformerv2-l, {}, 95.5, 124.1, null]
    - [urnet-l, {decoder: ham}, 72.6, null, null]
    - [dformerv2-l, {decoder: pmd}, 84.6, null, null]
    - [urnet-l, {}, 61.8, 73.0, null]
dformerv2-1:
  title: sizes; the paper's speed is that of table 6, on an RTX 3090
  rows:
    - [dformerv2-s, {}, 26.7, 33.9, 22.8]
    - [dformerv2-b, {}, 53.9, 67.2, 19.7]
    - [dformerv2-l, {}, 95.5, 124.1, 12.5]
dformerv2-3:
  title: priors and decomposition
  rows:
    - [dformerv2-s, {priors: none, decompose: false}, 26.5, 51.4, null]
    - [dformerv2-s, {priors: depth, decompose: false}, 26.5, 51.4, null]
    - [dformerv2-s, {priors: spatial, decompose: false}, 26.5, 51.4, null]
    - [dformerv2-s, {decompose: false}, 26.7, 51.7, null]
    - [dformerv2-s, {}, 26.7, 33.9, 22.8]
dformerv2-4:
  title: ways to join the priors
  rows:
    - [dformerv2-s, {join: conv}, 26.9, 34.3, null]
    - [dformerv2-s, {join: add}, 26.5, 33.5, null]
    - [dformerv2-s, {join: hadamard}, 26.5, 33.6, null]
    - [dformerv2-s, {}, 26.7, 33.9, 22.8]
