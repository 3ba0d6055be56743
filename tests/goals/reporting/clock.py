def solve(inputs):
    minutes, seconds = divmod(inputs["seconds"], 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
