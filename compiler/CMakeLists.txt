tenweld_layer(compiler USES ir)
