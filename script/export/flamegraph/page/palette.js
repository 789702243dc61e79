// Colours. Every fill is far enough in lightness from the ink for a name to be read on it.

/** @import { Kind } from "kt/tree.js" */

const SHADES = {
	"user": { hue: 26, saturation: 88 },
	"kernel": { hue: 205, saturation: 65 },
	"JIT": { hue: 120, saturation: 42 },
	"": { hue: 215, saturation: 10 },
};

export class Palette {
	/** @param {boolean} dark */
	constructor(dark) {
		this.dark = dark;
		this.ink = dark ? "#f7f9fb" : "#14171c";
		this.crowd = dark ? "#262b33" : "#ebedf0";
		this.match = dark ? "hsl(295 60% 42%)" : "hsl(295 90% 78%)";
		this.narrowMatch = dark ? "hsl(295 95% 68%)" : "hsl(295 90% 45%)";
		this.kernelMark = dark ? "hsl(165 70% 55%)" : "hsl(165 90% 26%)";
	}

	/** Neighbours differ a little, and a name always looks the same.
	 * @param {Kind} kind @param {number} hash of the name */
	ofKind(kind, hash = 0x80000000) {
		const { hue, saturation } = SHADES[kind];
		const turn = (hash >>> 24) / 256 * 26 - 13;
		const lightness = (this.dark ? 28 : 68) + (hash & 255) / 256 * 7;

		return `hsl(${hue + turn} ${saturation * (this.dark ? 0.8 : 1)}% ${lightness}%)`;
	}

	/** @param {number} change from -1, all gone, to 1, all new */
	ofChange(change) {
		const strength = Math.min(1, 2 * Math.abs(change));
		const lightness = this.dark ? 24 + 16 * strength : 89 - 21 * strength;

		return `hsl(${change > 0 ? 4 : 215} ${(this.dark ? 65 : 90) * strength}% ${lightness}%)`;
	}
}

const darkness = matchMedia("(prefers-color-scheme: dark)");
const LIGHT = new Palette(false), DARK = new Palette(true);

export function currentPalette() {
	return darkness.matches ? DARK : LIGHT;
}

/** @param {() => void} listener */
export function onSchemeChange(listener) {
	darkness.addEventListener("change", listener);
}
