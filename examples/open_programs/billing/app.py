"""An application that uses the package which `nexa export --out helpers` writes."""

from helpers import Address, label, parse_address, prorate

MESSY = "9 harbor road apt 2, portland, me 04101"

address: Address = parse_address(text=MESSY)
print(address["city"])
print(" / ".join(label(name="Accounts", address=MESSY)))
print(prorate(cents=6000, start="2026-06-01", end="2026-07-01", cancelled="2026-06-16"))
