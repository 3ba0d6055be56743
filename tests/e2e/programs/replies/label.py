def solve(inputs):
    at = parse_address(text=inputs["address"])  # noqa: F821
    unit = f" #{at['unit']}" if at["unit"] else ""
    return [inputs["name"], at["street"] + unit, f"{at['city']}, {at['state']} {at['zip']}"]
