# URNet, table 9. The paper gives no settings; the size, batch, epochs, lr and loss are DFormer's.
extends: urnet-nyuv2.yaml
input_size: [352, 352]
batch_size: 10
epochs: 200
optimizer: {learning_rate: 1.0e-4, weight_decay: 0, warmup: 0}
loss: {name: structure}
augment: {zoom: [1, 1.4], rotate: 15, color: 0.5}
