// The built-in distributions, whose Bayes loss is known.

const bell = (label, prior, mean, covariance) => ({ label, prior, mean, covariance });
const blobs = (label, means) => ({
  label,
  prior: 0.5,
  components: means.map((mean) => ({ weight: 1 / means.length, mean, covariance: 0.4 })),
});

export const DISTRIBUTIONS = [
  {
    name: "two-bells",
    title: "Two Gaussians, one covariance",
    about: "The best boundary is a straight line, which a linear model can find.",
    distribution: {
      kind: "gaussian",
      classes: [bell("A", 0.5, [-1, -0.5], 1), bell("B", 0.5, [1, 0.5], 1)],
    },
  },
  {
    name: "curved",
    title: "Two Gaussians, unequal spreads",
    about: "The best boundary is curved. Try a linear model, and then a full covariance.",
    distribution: {
      kind: "gaussian",
      classes: [
        bell(
          "A",
          0.5,
          [0, 0],
          [
            [0.5, 0.2],
            [0.2, 0.4],
          ],
        ),
        bell("B", 0.5, [1.2, -0.6], 2.2),
      ],
    },
  },
  {
    name: "three-bells",
    title: "Three Gaussians",
    about: "Three classes that overlap, one of them rarer than the others.",
    distribution: {
      kind: "gaussian",
      classes: [
        bell("A", 0.4, [-1.3, 0], [0.6, 1.2]),
        bell(
          "B",
          0.4,
          [1.3, -0.3],
          [
            [1, -0.4],
            [-0.4, 0.7],
          ],
        ),
        bell("C", 0.2, [0.4, 1.7], 0.4),
      ],
    },
  },
  {
    name: "xor",
    title: "Exclusive or",
    about: "Each class is two blobs in opposite corners, so no straight line helps.",
    distribution: {
      kind: "gaussian_mixture",
      classes: [
        blobs("A", [
          [-1, -1],
          [1, 1],
        ]),
        blobs("B", [
          [-1, 1],
          [1, -1],
        ]),
      ],
    },
  },
  {
    name: "rare",
    title: "A rare class",
    about: "One sample in ten is ill. Make a miss cost more, and watch the boundary move.",
    distribution: {
      kind: "gaussian",
      classes: [bell("healthy", 0.9, [0, 0], 1), bell("ill", 0.1, [1.5, 1.2], 1)],
    },
  },
  {
    name: "cubic",
    title: "A noisy cubic (regression)",
    about: "No model beats the noise. Try a linear model of degree 1, 3 and 12.",
    distribution: {
      kind: "polynomial",
      coefficients: [0, -2, 0.5, 3],
      low: -1,
      high: 1,
      noise_variance: 0.09,
    },
  },
];
