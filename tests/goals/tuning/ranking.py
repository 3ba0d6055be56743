def solve(inputs):
    ranked = sorted(inputs["players"], key=lambda player: (-player["score"], player["name"]))
    return [player["name"] for player in ranked]
