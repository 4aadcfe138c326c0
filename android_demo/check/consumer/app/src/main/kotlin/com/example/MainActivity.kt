package com.example

import android.app.Activity
import android.graphics.Bitmap
import android.os.Bundle
import android.widget.ImageView
import dev.hetganedge.android.Denoiser
import dev.hetganedge.core.Progress
import dev.hetganedge.core.Strength
import kotlin.concurrent.thread

class MainActivity : Activity() {
    override fun onCreate(saved: Bundle?) {
        super.onCreate(saved)
        val view = ImageView(this)
        setContentView(view)
        thread {
            val noisy = Bitmap.createBitmap(64, 64, Bitmap.Config.ARGB_8888)
            val clean = Denoiser(this).use { it.denoise(noisy, Strength(0.6, 1.0), Progress.NONE) }
            runOnUiThread { view.setImageBitmap(clean) }
        }
    }
}
