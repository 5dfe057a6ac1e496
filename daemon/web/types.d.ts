// The parts of the API that the page reads. openapi.json describes them in full.

type Figure = number | null;

interface Advice { code: string; text: string }
interface Shell extends Record<string, Figure> { d_max: number; d_min: number; completeness: number }
interface Distribution { quartiles: number[]; first_edge: number; bin_width: number; counts: number[] }
interface Crystal {
  grid_index: number;
  centre_of_mass: number[];
  bounding_box: number[][];
  total_count: number;
  size_um: number[] | null;
  resolution: Figure;
  cell: number[] | null;
  single: boolean | null;
}
interface GridSetting { columns: number; rows: number; snake: boolean; vertical: boolean; step_um?: number[]; origin_um?: number[] }
interface Strategy extends Advice {
  start_deg: number;
  range_deg: number;
  oscillation_deg: number;
  distance_mm: number;
  exposure_factor: number;
  resolution: number;
  completeness: number;
  multiplicity: number;
  laue_group: string;
  laue_group_assumed: boolean;
}
interface Member { name: string; cell: number[] | null; cc: Figure; delta_cc_half: Figure; cluster: Figure; left_out: boolean; reason: string | null }
interface Part { name: string; resolution: Figure; statistics: { to_resolution: Shell } | null; difference_peaks?: Peak[] | null }
interface Grid { columns: number; rows: number; spots: number[] }

interface Peak { height_sigma: number; position: number[]; nearest_atom: string; distance: number }
interface Model { note: string; r_work: number; r_free: Figure; difference_peaks: Peak[]; anomalous_peaks: Peak[] }
interface TableOne { overall: Shell; inner: Shell; outer: Shell; limited_by: string; wilson_b: Figure; anomalous_resolution: Figure }

interface Listed {
  series: string;
  tag?: string | null;
  mode: string;
  start_time: string;
  complete: boolean;
  frames: { expected: Figure; ok: number };
  space_group: string | null;
  verdict: string | null;
  resolution: Figure;
  folder: string | null;
}

interface Brief extends Listed { d_min: Figure; warnings: number }

interface Summary extends Listed {
  settings: { grid?: GridSetting | GridSetting[]; group?: string; wedges?: object };
  merging: { members?: Member[] } | null;
  states: Part[] | null;
  wavelengths: Part[] | null;
  sequence: number;
  end_reason: string | null;
  rates: Record<string, { hit: number; indexing: Figure } | null>;
  bravais: string | null;
  cell: number[] | null;
  cell_distribution: Record<string, Distribution> | null;
  space_group_alternatives: string[] | null;
  verdict_reason: string | null;
  statistics: { to_resolution: Shell; shells: Shell[] } | null;
  table_one: TableOne | null;
  model: Model | null;
  not_merged: string | null;
  warnings: Advice[];
  decisions: Advice[];
  crystals: Crystal[] | null;
}

type Chart = Record<string, Figure[]> & { frames_a_point: number };

interface Status {
  queued_frames: number;
  sources_connected: number;
  latency_seconds: number;
  workers: { device: string; frames: number; busy_seconds: number }[];
}

interface Preview {
  id: number;
  series: string;
  frame: number;
  width: number;
  height: number;
  background: number;
  spots: number[][];
  predictions: number[][];
  radial_profile: { q: number[]; intensity: Figure[] } | null;
  rings: { resolution: number; points: (number[] | null)[] }[];
}

declare class Dygraph {
  constructor(element: HTMLElement, data: Figure[][], options: object);
  updateOptions(options: object): void;
  resize(): void;
}
