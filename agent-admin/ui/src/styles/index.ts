import { proseStyles } from "../shared/prose";
import { controlStyles } from "./controls";
import { elementStyles } from "./elements";
import { layoutStyles } from "./layout";
import { stateStyles } from "./states";
import { tableStyles } from "./tables";
import { themeStyles } from "./theme";

/** The styles that every element includes. */
export const baseStyles = [
  themeStyles,
  elementStyles,
  layoutStyles,
  stateStyles,
  tableStyles,
  controlStyles,
  proseStyles,
];
