tenweld_layer(ir)
