"""Networks as fitness: their weights are trained in compiled code, in float32."""
