<resources>
    <string name="app_name">hetgan-edge</string>
    <string name="pick">Pick</string>
    <string name="denoise">Denoise</string>
    <string name="cancel">Cancel</string>
    <string name="save">Save</string>
    <string name="benchmark">Benchmark</string>
    <string name="share">Share JSON</string>
    <string name="before">Before</string>
    <string name="after">After</string>
    <string name="model">Model</string>
    <string name="backend">Back end</string>
    <string name="comparison">The photo before and after. Drag the line to compare; pinch or double-tap to zoom.</string>
    <string name="sample">Press Denoise to try this sample, or pick a photo.</string>
    <string name="strength">Strength %1$d%%</string>
    <string name="working">Working…</string>
    <string name="opened">%1$d × %2$d pixels.</string>
    <string name="reduced">Reduced to %1$d × %2$d pixels, to fit this phone\'s memory.</string>
    <string name="denoised">Denoised in %1$.1f s on %2$s.</string>
    <string name="fell_back">The %1$s was not used. %2$s</string>
    <string name="saved">Saved.</string>
    <string name="cancelled">Cancelled.</string>
    <string name="failed">Failed: %1$s</string>
    <string name="timed">%1$s on %2$s: %3$.0f ms a megapixel</string>
    <string name="not_timed">%1$s on %2$s: %3$s</string>
</resources>
