<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent"
    android:layout_height="match_parent"
    android:fitsSystemWindows="true"
    android:orientation="vertical">

    <dev.hetganedge.demo.CompareView
        android:id="@+id/compare"
        android:layout_width="match_parent"
        android:layout_height="0dp"
        android:layout_weight="1"
        android:contentDescription="@string/comparison" />

    <ProgressBar
        android:id="@+id/progress"
        style="?android:attr/progressBarStyleHorizontal"
        android:layout_width="match_parent"
        android:layout_height="wrap_content" />

    <TextView android:id="@+id/status" style="@style/Row" android:accessibilityLiveRegion="polite" />

    <LinearLayout style="@style/Row" android:gravity="center_vertical">
        <TextView
            android:id="@+id/strength_label"
            android:layout_width="wrap_content"
            android:layout_height="wrap_content"
            android:labelFor="@+id/strength"
            android:minEms="8" />
        <SeekBar android:id="@+id/strength" style="@style/Cell" android:max="100" android:progress="100" />
    </LinearLayout>

    <LinearLayout style="@style/Row" android:baselineAligned="false">
        <Spinner android:id="@+id/model" style="@style/Cell" android:contentDescription="@string/model" />
        <Spinner android:id="@+id/backend" style="@style/Cell" android:contentDescription="@string/backend" />
    </LinearLayout>

    <LinearLayout style="@style/Row">
        <Button android:id="@+id/pick" style="@style/Cell" android:text="@string/pick" />
        <Button android:id="@+id/denoise" style="@style/Cell" android:text="@string/denoise" />
        <Button android:id="@+id/save" style="@style/Cell" android:text="@string/save" />
        <Button android:id="@+id/benchmark" style="@style/Cell" android:text="@string/benchmark" />
    </LinearLayout>
</LinearLayout>
