import usaddress


def solve(inputs):
    parts, _ = usaddress.tag(inputs["text"])
    street = [text for tag, text in parts.items() if tag.startswith(("AddressNumber", "Street"))]
    if not street or not {"PlaceName", "StateName", "ZipCode"} <= parts.keys():
        raise ValueError("the address is incomplete")
    return {
        "street": " ".join(street).title(),
        "unit": parts.get("OccupancyIdentifier", "").upper() or None,
        "city": parts["PlaceName"].title(),
        "state": parts["StateName"].upper(),
        "zip": parts["ZipCode"],
    }
