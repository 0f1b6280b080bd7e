// Turning, stretching and shifting on the floor. Points and factors are complex numbers [x, y].

export const STILL = { factor: [1, 0], shift: [0, 0] };

export const plus = ([a, b], [c, d]) => [a + c, b + d];
export const minus = ([a, b], [c, d]) => [a - c, b - d];
export const times = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c];
export const over = (p, [c, d]) => times(p, [c, -d]).map((value) => value / (c * c + d * d));
export const distance = (p, q) => Math.hypot(...minus(p, q));
export const mean = (points) => points.reduce(plus).map((value) => value / points.length);

export function apply({ factor, shift }, point) {
  return plus(times(factor, point), shift);
}

export function compose(first, second) {
  return { factor: times(first.factor, second.factor), shift: apply(second, first.shift) };
}

export function inverse({ factor, shift }) {
  return { factor: over([1, 0], factor), shift: over(minus([0, 0], shift), factor) };
}

export function about(pivot, factor) {
  return { factor, shift: minus(pivot, times(factor, pivot)) };
}

// Least squares. Points that lie within a metre of each other only say where, not which way.
export function fitted(sources, targets) {
  const [from, to] = [mean(sources), mean(targets)];
  let [product, spread] = [[0, 0], 0];
  sources.forEach((source, i) => {
    const [x, y] = minus(source, from);
    product = plus(product, times(minus(targets[i], to), [x, -y]));
    spread += x * x + y * y;
  });
  const factor = spread > 0.5 ? product.map((value) => value / spread) : [1, 0];
  return { factor, shift: minus(to, times(factor, from)) };
}
