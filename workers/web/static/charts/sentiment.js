// A brand's series as panels for a timeline: mentions above, net sentiment below.
import { SENTIMENTS, capital, count, net, rough, sum } from "../lib/numbers.js";
import { status } from "../lib/status.js";
import { ms } from "../lib/times.js";
import { between, line, marksUpTo, stackedBars } from "./shapes.js";

const NET_MARKS = [-1, 0, 1];

const netPanel = (shapes) => ({
  title: "Net sentiment",
  height: 110,
  marks: NET_MARKS,
  format: (mark) => ["−1", "0", "+1"][mark + 1],
  shapes,
});
const added = (item, sentiments) =>
  item.negative.map((_, index) => sum(sentiments.map((name) => item[name][index])));

/** One brand as bars, with the band of what was expected. Several brands as lines. */
export function sentimentChart(series, { onlyNegative }) {
  const sentiments = onlyNegative ? ["negative"] : SENTIMENTS;
  const band = series.expected?.[onlyNegative ? "negative" : "mentions"];
  const cutShort = cutShortIn(series.edges.map(ms));
  const chart =
    series.items.length > 1
      ? compared(series.items, sentiments, cutShort)
      : single(series.items[0], sentiments, band);
  return { edges: series.edges, cutShort, ...chart };
}

/** Whether an interval is in progress or cut by the period, so that its count looks too low. */
function cutShortIn(edges) {
  const lengths = edges.slice(1).map((end, index) => end - edges[index]);
  const usual = Math.max(...lengths);
  return (index) => lengths[index] < 0.85 * usual || edges[index + 1] > ms(status.now);
}

function single(item, sentiments, band) {
  const marks = marksUpTo(Math.max(...added(item, sentiments), ...(band?.high ?? [])));
  const bars = (y) => [
    band && between("expected", band.low, band.high, y),
    stackedBars(
      sentiments.map((name) => [name, item[name]]),
      y,
    ),
    band && line("expected", band.high, y),
  ];
  const values = item.net_sentiment;
  const zeros = values.map(() => 0);
  const curve = (y) => [
    between("positive upper", zeros, values, y),
    between("negative lower", zeros, values, y),
    line("series-0 thin", values, y),
  ];
  return {
    panels: [{ height: 220, marks, format: rough, shapes: bars }, netPanel(curve)],
    legend: [
      ...sentiments.map((name) => [name, capital(name)]),
      ...(band ? [["expected", "Expected"]] : []),
    ],
    details: (index) => [
      ...sentiments.map((name) => [name, capital(name), count(item[name][index])]).reverse(),
      ...(band?.high[index] == null
        ? []
        : [["expected", "Expected", `${count(band.low[index])}–${count(band.high[index])}`]]),
      ["", "Net sentiment", net(values[index])],
    ],
  };
}

function compared(items, sentiments, cutShort) {
  const volumes = items.map((item) => added(item, sentiments));
  const whole = (values) => values.map((value, index) => (cutShort(index) ? null : value));
  const lines = (rows) => (y) =>
    rows.map((values, rank) => [
      line(`series-${rank} unfinished`, values, y),
      line(`series-${rank}`, whole(values), y),
    ]);
  return {
    panels: [
      {
        height: 220,
        marks: marksUpTo(Math.max(...volumes.flat())),
        format: rough,
        shapes: lines(volumes),
      },
      netPanel(lines(items.map((item) => item.net_sentiment))),
    ],
    legend: items.map((item, rank) => [`series-${rank}`, item.brand]),
    details: (index) =>
      items.map((item, rank) => [
        `series-${rank}`,
        item.brand,
        `${count(volumes[rank][index])} · ${net(item.net_sentiment[index])}`,
      ]),
  };
}
