def solve(inputs):
    closers, waiting = {"(": ")", "[": "]", "{": "}"}, []
    for character in inputs["text"]:
        if character in closers:
            waiting.append(closers[character])
        elif character in ")]}" and (not waiting or waiting.pop() != character):
            return False
    return not waiting
