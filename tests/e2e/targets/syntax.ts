// Uses each kind of type syntax that can be erased. `describe(2)` returns "2:4:6:shape".
import type { Buffer } from "node:buffer";
import { type ParsedPath, basename } from "node:path";

type Pair<T> = readonly [T, T];
export interface Named {
  name?: string;
  source?: ParsedPath | Buffer;
}

abstract class Shape<T> implements Named {
  private readonly sides: T[] = [];
  declare source?: ParsedPath;
  abstract getSize(): number;
  public name = basename("/a/shape");
  protected countSides(this: Shape<T>, extra?: number): number {
    return this.sides.length + (extra ?? 0);
  }
}

class Square extends Shape<number> {
  size!: number;
  override getSize(): number {
    return this.size + this.countSides();
  }
}

function double(value: number): number;
function double(value: number | string): number {
  return (value as number) * 2;
}

const getFirst = <T>(pair: Pair<T>): T => pair[0];

export function describe(count: number): string {
  const square = new Square();
  square.size = getFirst<number>([count, 0] satisfies Pair<number>);
  const sizes = new Map<string, number>([["triple", count * 3]] as const);
  return [square.getSize(), double(count), sizes.get("triple"), square.name].join(":");
}
