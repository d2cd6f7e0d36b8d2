/** How a browser gets the token without its standing in an address: the panel exchanges a one-time code for it. */

/** In the panel's address. */
export const CODE_PARAMETER = 'code';
/** Beside the panel's page. A POST with the code in `CODE_HEADER` is answered with `{token}` or `{error}`. */
export const SIGN_IN_PATH = 'sign-in';
export const CODE_HEADER = 'x-sign-in-code';

/** How a named token begins, which tells it from a generated panel token. */
export const TOKEN_PREFIX = 'sxh_';
