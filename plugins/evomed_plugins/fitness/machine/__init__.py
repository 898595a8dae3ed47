"""The compiled machine that runs formula trees over rows of data, in float32."""
