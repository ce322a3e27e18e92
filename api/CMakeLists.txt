tenweld_layer(api USES ir compiler runtime)
