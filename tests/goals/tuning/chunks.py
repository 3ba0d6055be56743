def solve(inputs):
    items, size = inputs["items"], inputs["size"]
    if size < 1:
        raise ValueError("size is below 1")
    return [items[start : start + size] for start in range(0, len(items), size)]
