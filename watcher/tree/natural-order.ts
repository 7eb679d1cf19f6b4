/** The oldest record is served first, so task 9 must be made before task 10. */
export const naturally: (a: string, b: string) => number = new Intl.Collator('en', { numeric: true }).compare;
